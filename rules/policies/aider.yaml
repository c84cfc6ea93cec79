# Add-on: Aider's own files, and the model APIs. Aider also looks for keys in ~/.env, which stays
# closed; pass them in the environment.
version: 1
name: aider
extends: [model-apis]

files:
  read:
    - ${HOME}/.aider.conf.yml
    - ${HOME}/.aider.model.settings.yml
    - ${HOME}/.aider.model.metadata.json
  write:
    - ${HOME}/.aider/
