# Add-on: lets servers listen on every address, as many do by default. Whoever can reach this
# machine can then reach them.
version: 1
name: dev-servers

network:
  listen: ["*:*"]
