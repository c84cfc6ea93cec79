# The download and build caches of package managers; coding-agent includes it. They are shared with
# your work outside the session, which may run what a session left in them.
version: 1
name: package-caches

files:
  # A final slash marks a directory, so that a session can have one that does not exist yet.
  # ~/.ccache is left out for that reason: ccache abandons its usual cache once that one appears.
  write:
    - ${HOME}/.cache/     # pip, uv, Poetry, Go, Yarn, Deno, ccache, Bazel and many more
    - ${HOME}/.npm/
    - ${HOME}/.yarn/berry/
    - ${HOME}/.local/share/pnpm/store/
    - ${HOME}/.bun/install/cache/
    - ${HOME}/.cargo/registry/
    - ${HOME}/.cargo/git/
    - ${HOME}/.cargo/.global-cache
    - ${HOME}/.cargo/.package-cache
    - ${HOME}/.cargo/.package-cache-mutate
    - ${HOME}/go/pkg/
    - ${HOME}/.config/go/telemetry/
    - ${HOME}/.m2/repository/
    - ${HOME}/.m2/wrapper/
    - ${HOME}/.gradle/.tmp/
    - ${HOME}/.gradle/caches/
    - ${HOME}/.gradle/daemon/
    - ${HOME}/.gradle/native/
    - ${HOME}/.gradle/wrapper/
    - ${HOME}/.bundle/cache/
    - ${HOME}/.nuget/packages/

  # What else is kept in ~/.cache, and is private.
  deny:
    - ${HOME}/.cache/huggingface/token
    - ${HOME}/.cache/huggingface/stored_tokens
    - ${HOME}/.cache/git/credential
    - ${HOME}/.cache/chromium
    - ${HOME}/.cache/google-chrome
    - ${HOME}/.cache/mozilla
    - ${HOME}/.cache/thunderbird
