# Cloud metadata, lateral movement and DNS tunnels.

- macro: allowed_metadata_client
  condition: never

- macro: allowed_internal_connection
  condition: never

- macro: allowed_dns_name
  condition: never

# Of AWS (instance, ECS and EKS), Google, Azure and Alibaba; the last is the first through NAT64.
- list: metadata_addresses
  items: [169.254.169.254, 169.254.170.2, 169.254.170.23, '"fd00:ec2::254"', '"fd00:ec2::23"',
          '"fd20:ce::254"', 168.63.129.16, 100.100.100.200, '"64:ff9b::a9fe:a9fe"']

# ssh, telnet, SMB, Docker, etcd, RDP, VNC, WinRM, the Kubernetes API and the kubelet.
- list: administration_ports
  items: [22, 23, 445, 2375, 2376, 2379, 3389, 5900, 5985, 5986, 6443, 10250, 10255]

# Their hosts have hashes for names.
- list: hashed_name_domains
  items: [.r2.cloudflarestorage.com, .ip6.arpa]

- macro: unexplained_dns_question
  condition: dns_question and not dns.name endswith anyof (hashed_name_domains) and not allowed_dns_name

- rule: Cloud metadata service contacted
  desc: >
    A process tried to reach the service that hands out this machine's cloud credentials. Cloud
    SDKs do so too when they find no others. It cannot see a request made through a proxy.
  condition: >
    ((outbound and fd.sip in (metadata_addresses) and not fd.sport in (53, 123))
     or (dns_question and dns.name in (metadata.google.internal, metadata.goog)))
    and not allowed_metadata_client
  output: "%proc.name asked for cloud metadata | peer=%fd.rip:%fd.rport query=%dns.name command=%proc.cmdline"
  priority: WARNING
  tags: [cloud, T1552.005]
  tests:
    - {name: IPv4, match: true, events: [{evt.type: connect, fd.sip: 169.254.169.254, fd.sport: 80, evt.res: EINPROGRESS}]}
    - {name: mapped, match: true, events: [{evt.type: connect, fd.sip: "::ffff:169.254.169.254", fd.sport: 80}]}
    - {name: IPv6 Fast Open, match: true, events: [{evt.type: sendto, fd.l4proto: tcp, fd.sip: "fd00:ec2::254", fd.sport: 80}]}
    - {name: the resolver, match: false, events: [{evt.type: sendto, fd.sip: 169.254.169.254, fd.sport: 53}]}

- rule: Administration port of an internal host contacted
  desc: >
    A process tried to reach ssh, Docker, Kubernetes or a like service at a private address. git
    over ssh is excused. It cannot see such a service on another port.
  condition: >
    outbound and fd.sport in (administration_ports) and private_peer
    and not (proc.pname = git and proc.args contains anyof (git-upload-pack, git-receive-pack))
    and not allowed_internal_connection
  output: "%proc.name reached the internal host %fd.rip:%fd.rport | domain=%fd.domain command=%proc.cmdline"
  priority: WARNING
  tags: [lateral, T1021]
  tests:
    - {name: kubelet, match: true, events: [{evt.type: connect, fd.sip: "fd12::5", fd.sport: 10250}]}
    - {name: git, match: false, events: [{evt.type: connect, fd.sip: 10.0.0.5, fd.sport: 22, proc.pname: git, proc.cmdline: ssh h git-upload-pack r}]}
    - {name: web, match: false, events: [{evt.type: connect, fd.sip: 10.0.0.5, fd.sport: 443}]}

- rule: Network scan
  desc: >
    One command made 200 attempts in ten seconds that were turned away, or that went to private
    addresses on ports other than the web's. It counts attempts, not targets, and misses slow scans.
  condition: >
    outbound and (evt.res in (ECONNREFUSED, EHOSTUNREACH) or (private_peer and not fd.sport in (53, 80, 443)))
    and not allowed_internal_connection
  threshold: {by: proc.pgid, count: 200, within: 10s}
  output: "%proc.name is scanning, now at %fd.rip:%fd.rport | command=%proc.cmdline"
  priority: WARNING
  tags: [lateral, T1046]
  tests:
    - {name: closed ports, match: true, events: [{evt.type: connect, fd.sip: 127.0.0.1, evt.res: ECONNREFUSED, proc.pgid: 5, repeat: 200}]}
    - {name: a mirror, match: false, events: [{evt.type: connect, fd.sip: 10.0.0.5, fd.sport: 443, proc.pgid: 5, repeat: 200}]}

- rule: Data in a DNS name
  desc: >
    A name that was looked up is over 150 bytes long, or has a run of 40 characters with no dot or
    hyphen, as encoded data does. It cannot see shorter pieces, or DNS over HTTPS or TLS.
  condition: unexplained_dns_question and (len(dns.name) > 150 or dns.name regex ".*[^.-]{40}.*")
  output: "%proc.name looked up %dns.name | command=%proc.cmdline"
  priority: WARNING
  tags: [dns, T1048.003, T1071.004]
  tests:
    - {name: hexadecimal, match: true, events: [{evt.type: dns, dns.name: 64756d6d792064756d6d792064756d6d792064756d6d79.example.com}]}
    - {name: load balancer, match: false, events: [{evt.type: dns, dns.name: k8s-default-web-0a1b2c3d4e-0123456789abcdef.elb.example.com}]}

- rule: DNS tunnel
  desc: >
    In a minute the session asked 40 questions for TXT or NULL records, or for names with a run of
    24 characters with no dot or hyphen. It cannot see a slower tunnel, or DNS over HTTPS or TLS.
  condition: unexplained_dns_question and (dns.type in (TXT, "NULL") or dns.name regex ".*[^.-]{24}.*")
  threshold: {by: session.id, count: 40, within: 1m}
  output: "%proc.name is tunnelling through DNS, as in %dns.name | command=%proc.cmdline"
  priority: CRITICAL
  tags: [dns, T1071.004, T1572]
  tests:
    - {name: TXT, match: true, events: [{evt.type: dns, dns.type: TXT, dns.name: a1.example.com, repeat: 40}]}
    - {name: an install, match: false, events: [{evt.type: dns, dns.name: packages.example.com, repeat: 40}]}
