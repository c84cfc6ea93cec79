# Add-on: Claude Code's API, sign-in and own files. Those hold its token, and settings that it also
# obeys outside a session.
version: 1
name: claude-code

files:
  read:
    - ${HOME}/.local/share/claude   # the program
  write:
    - ${HOME}/.claude/
    - ${HOME}/.claude.json
    - ${HOME}/.claude.json.*        # the lock, temporary files and backups
    - ${HOME}/.claude.lock
    - ${HOME}/.local/state/claude/

network:
  allow:
    - api.anthropic.com:443
    - claude.ai:443
    - platform.claude.com:443
    - console.anthropic.com:443
