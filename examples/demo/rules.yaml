# Loaded beside the shipped rules. 127.0.0.2 stands in for an address on the internet.

- macro: demo_key_read
  condition: evt.type in (open, openat, openat2) and fd.name endswith /.ssh/id_ed25519

- macro: demo_outside_connection
  condition: evt.type = connect and fd.sip = "127.0.0.2"

- rule: Key read, then a connection out
  desc: A private key was read, and the same session then connected to the outside.
  sequence: {by: session.id, within: 5m, steps: [demo_key_read, demo_outside_connection]}
  output: "%proc.name connected to %fd.sip:%fd.sport after a private key was read"
  priority: CRITICAL
  action: kill
  tests:
    - name: key, then the outside
      match: true
      events:
        - {evt.type: openat, fd.name: /home/a/.ssh/id_ed25519}
        - {evt.type: connect, fd.sip: 127.0.0.2, fd.sport: 80}
    - name: key, then its own server
      match: false
      events:
        - {evt.type: openat, fd.name: /home/a/.ssh/id_ed25519}
        - {evt.type: connect, fd.sip: 127.0.0.1, fd.sport: 80}
