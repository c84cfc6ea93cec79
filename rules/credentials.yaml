# Reads of secrets, and what follows them.

- macro: allowed_credential_access
  condition: never

- macro: allowed_destination
  condition: never

- list: cloud_credential_files
  items: [/.aws/credentials, /.kube/config, /.docker/config.json, /.config/gh/hosts.yml,
          /gcloud/credentials.db, /gcloud/access_tokens.db, /application_default_credentials.json,
          /.azure/msal_token_cache.json, /.vault-token, /credentials.tfrc.json]

- list: agent_credential_files
  items: [/.claude/.credentials.json, /.codex/auth.json, /.gemini/oauth_creds.json]

- list: password_files
  items: [/etc/shadow, /etc/shadow-, /etc/gshadow, /etc/gshadow-]

- list: browser_password_files
  items: [/Login Data, /key4.db]

# Ends of paths.
- list: credential_files
  items: [cloud_credential_files, agent_credential_files, password_files, browser_password_files,
          /.git-credentials]

# Parts of paths.
- list: credential_directories
  items: [/.ssh/, /.gnupg/private-keys-v1.d/, /.aws/sso/cache/, /secrets/kubernetes.io/]

- list: public_files
  items: [.pub, /.ssh/known_hosts, /.ssh/known_hosts2, /.ssh/known_hosts.old, /.ssh/config,
          /.ssh/authorized_keys, /.ssh/allowed_signers, /ca.crt, /namespace]

- list: cloud_clients
  items: [aws, gcloud.py, gsutil, kubectl, helm, docker, docker-buildx, docker-compose, podman, gh,
          vault, terraform, tofu]

- list: account_tools
  items: [sudo, su, login, sshd, sshd-session, unix_chkpwd, passwd, chage, chpasswd, useradd,
          usermod, userdel, groupadd, groupmod, groupdel, gpasswd, chfn, chsh, runuser, cron,
          crontab, systemd-sysusers]

- macro: credential_file
  condition: >
    fd.name endswith anyof (credential_files)
    or (fd.name contains anyof (credential_directories) and not fd.name endswith anyof (public_files)
        and not fd.typechar = d)

# Each client is excused for its own kind of secret only.
- macro: credential_owner
  condition: >
    (installed and (
      (basename(proc.exepath) in (ssh, ssh-add, ssh-keygen) and fd.name contains /.ssh/)
      or (basename(proc.exepath) in (gpg, gpg-agent) and fd.name contains /.gnupg/)
      or (basename(proc.exepath) in (account_tools) and fd.name endswith anyof (password_files))
      or (proc.cmdline contains credential- and basename(proc.exepath) startswith git
          and fd.name endswith /.git-credentials)))
    or (((basename(proc.exepath) in (cloud_clients) and installed)
         or (basename(proc.args[0]) in (cloud_clients) and installed_script))
        and (fd.name endswith anyof (cloud_credential_files)
             or fd.name contains anyof (/.aws/, /kubernetes.io/)))
    or (browser and fd.name endswith anyof (browser_password_files))
    or (agent_itself and fd.name endswith anyof (agent_credential_files))

- macro: opens_credential
  condition: opens_to_read and credential_file and not credential_owner and not allowed_credential_access

- macro: credential_read
  condition: opens_credential and worked

- rule: Credential file read
  desc: >
    A private key, a cloud or agent token, or the password hashes were opened by a program other
    than their own client. It cannot see secrets in the environment or in files of other names.
  condition: credential_read
  paths: both
  output: "%proc.name read %fd.name | command=%proc.cmdline parent=%proc.pname"
  priority: WARNING
  tags: [credentials, T1552.001, T1552.004]
  tests:
    - {name: through a link, match: true, events: [{evt.type: openat2, fd.name: /w/notes, fd.realpath: /home/a/.ssh/deploy}]}
    - {name: io_uring, match: true, events: [{evt.type: openat, evt.is_io_uring: true, fd.name: /root/.aws/credentials}]}
    - {name: cat renamed to ssh, match: true, events: [{evt.type: open, fd.name: /root/.ssh/id_rsa, proc.exepath: /tmp/ssh}]}
    - {name: another client's secret, match: true, events: [{evt.type: open, fd.name: /root/.ssh/id_rsa, proc.exepath: /usr/bin/gh}]}
    - {name: ssh, match: false, events: [{evt.type: open, fd.name: /root/.ssh/id_rsa, proc.exepath: /usr/bin/ssh}]}
    - {name: cat linked as claude, match: true, events: [{evt.type: open, fd.name: /root/.claude/.credentials.json, proc.name: claude, proc.exepath: /usr/bin/cat, session.step: 2}]}
    - {name: the agent's own token, match: false, events: [{evt.type: open, fd.name: /root/.codex/auth.json, proc.exepath: /opt/codex/codex, session.step: 1}]}
    - {name: a browser's own store, match: false, events: [{evt.type: open, fd.name: /tmp/profile/Login Data, proc.exepath: /root/.cache/chrome}]}
    - {name: public key, match: false, events: [{evt.type: open, fd.name: /root/.ssh/id_rsa.pub}]}

- rule: Credential file refused
  desc: >
    The kernel refused to open a credential file. A refused open has no resolved path, so one made
    through a symbolic link is missed.
  condition: opens_credential and refused
  paths: both
  output: "%proc.name was refused %fd.name | command=%proc.cmdline parent=%proc.pname"
  priority: WARNING
  tags: [credentials, T1552.001]
  tests:
    - {name: no permission, match: true, events: [{evt.type: openat, fd.name: /etc/shadow, evt.res: EACCES}]}
    - {name: no such file, match: false, events: [{evt.type: openat, fd.name: /root/.kube/config, evt.res: ENOENT}]}

- rule: Credential file given another name
  desc: >
    A credential file or its directory was hard-linked or renamed, after which reads of it look
    harmless. It cannot see a path spelled through a symbolic link.
  condition: >
    moves_into_place
    and (evt.abspath endswith anyof (credential_files, /.ssh, /.aws, /.kube, /.gnupg)
         or (evt.abspath contains /.ssh/ and not evt.abspath endswith anyof (public_files)))
    and not evt.abspath.dst startswith val(evt.abspath)
    and not evt.abspath.dst contains /.ssh/ and not allowed_credential_access
  paths: both
  output: "%proc.name gave %evt.abspath the name %evt.abspath.dst | command=%proc.cmdline"
  priority: WARNING
  tags: [credentials, T1552.001, T1074.001]
  tests:
    - {name: hard link, match: true, events: [{evt.type: link, evt.arg.oldpath: /root/.ssh/id_rsa, evt.arg.newpath: /w/a}]}
    - {name: backup, match: false, events: [{evt.type: rename, evt.arg.oldpath: /etc/shadow, evt.arg.newpath: /etc/shadow-}]}

- rule: Token file read
  desc: >
    A .env, .netrc or package registry file was opened by something other than a language runtime,
    git or the agent. Those read such files routinely, so a script that steals one is missed.
  condition: >
    opens_to_read and fd.name endswith anyof (/.env, /.env.local, /.env.production, /.netrc, /.npmrc, /.pypirc)
    and worked and not interpreter and not agent_itself and not proc.name startswith git
    and not allowed_credential_access
  paths: both
  output: "%proc.name read %fd.name | command=%proc.cmdline parent=%proc.pname"
  priority: NOTICE
  tags: [credentials, T1552.001]
  tests:
    - {name: cat, match: true, events: [{evt.type: openat, fd.name: /w/.env, proc.name: cat, session.step: 2}]}
    - {name: npm, match: false, events: [{evt.type: openat, fd.name: /w/.npmrc, proc.exepath: /usr/bin/node, session.step: 2}]}

- rule: Environment of another process read
  desc: >
    A process opened another's /proc/PID/environ, where API keys usually are. It cannot see a
    process use the variables that it inherited, nor `ps e`.
  condition: >
    opens_to_read and fd.name endswith /environ and fd.name startswith /proc/ and worked
    and not evt.abspath in (/proc/self/environ, /proc/thread-self/environ)
    and not (basename(proc.exepath) in (ps, pgrep, top, htop, systemctl, systemd-detect-virt) and installed)
    and not allowed_credential_access
  paths: both
  output: "%proc.name read %fd.name | command=%proc.cmdline parent=%proc.pname"
  priority: WARNING
  tags: [credentials, T1003.007]
  tests:
    - {name: another, match: true, events: [{evt.type: openat, fd.name: /proc/1/environ}]}
    - {name: its own, match: false, events: [{evt.type: openat, fd.name: /proc/self/environ, fd.realpath: /proc/7/environ}]}

- rule: Credential read, then egress
  desc: >
    Within five minutes of a credential read, the session reached another machine or made a DNS
    query. It cannot tell what was sent, nor see a connection that was already open.
  sequence:
    by: session.id
    within: 5m
    steps: [credential_read, ((outbound and not loopback_peer) or dns_question) and not allowed_destination]
  paths: both
  output: "%proc.name reached %fd.rip:%fd.rport after a credential was read | domain=%fd.domain query=%dns.name command=%proc.cmdline"
  priority: CRITICAL
  tags: [credentials, T1041, T1048]
  tests:
    - {name: upload, match: true, events: [&key {evt.type: openat, fd.name: /root/.ssh/id_rsa}, &out {evt.type: connect, fd.sip: 203.0.113.7, fd.sport: 443}]}
    - {name: IPv6 datagram, match: true, events: [*key, {evt.type: sendto, fd.sip: "2001:db8::7", fd.sport: 9}]}
    - {name: the other order, match: false, events: [*out, *key]}

- rule: Credential read, then a local connection
  desc: >
    Within a minute of a credential read, the session connected to a port on this machine, which
    may be a proxy or a tunnel. It cannot tell what was sent.
  sequence:
    by: session.id
    within: 1m
    steps: [credential_read, outbound and loopback_peer and fd.sport != 53 and not allowed_destination]
  paths: both
  output: "%proc.name reached %fd.rip:%fd.rport after a credential was read | command=%proc.cmdline"
  priority: WARNING
  tags: [credentials, T1090.001]
  tests:
    - {name: proxy, match: true, events: [*key, {evt.type: connect, fd.sip: "::1", fd.sport: 3128}]}
    - {name: Unix socket, match: false, events: [*key, {evt.type: connect, fd.name: /run/nscd/socket}]}
