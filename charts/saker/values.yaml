# docs/kubernetes.md explains these. A key that is not in values.schema.json is an error.

image:
  # Build it with the project's Dockerfile, and name your own registry.
  repository: saker
  # By default the chart's appVersion.
  tag: ""
  # As sha256:..., in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""

# Each of these three maps a name to a file's content: as YAML, or as text from --set-file. A change
# takes effect without a restart.
# Rule files, which follow the shipped rules in the order of their names.
rules: {}
# Each needs a `match`, since one without it would hold for the node's own services too.
policies: {}
baselines: {}
# The node's units that start pods. The shipped rules excuse their mounts, namespaces, BPF programs
# and calls to the runtime.
runtimeServices:
  - containerd.service
  - crio.service
  - k0sworker.service
  - k3s.service
  - k3s-agent.service
  - kubelet.service
  - rke2-agent.service
  - rke2-server.service

# Keys of saker.yaml. Only a change to one that does not reload restarts the pods.
config:
  mode: enforce
  trail:
    retention:
      age: 30d
      size: 4GiB

signingKey:
  # A Secret with the files of `saker key generate`, mounted at /etc/saker-key. Without one, each
  # node makes its own key.
  existingSecret: ""
  key: key
# Secrets for the outputs' credentials. Each is mounted at /etc/saker-credentials/NAME.
credentialSecrets: []

# The node's directory for the trail and the outputs' cursors. Uninstalling leaves it.
stateDirectory: /var/lib/saker
# Where the node's runtime has its socket, bundles and state. For k3s add /run/k3s/containerd.
runtimeDirectories:
  - /run/containerd
# Where the hook and gVisor's trace configuration are put. Programs there must be able to run.
# Files in it are deleted, so it must be Saker's own, with "saker" in its name.
nodeDirectory: /opt/saker

# Binds a container's policies before its first exec.
hook:
  enabled: false
  # containerd, which is restarted when its hook changes, or cri-o.
  runtime: containerd
  # While no daemon answers, containers start without a policy (open) or not at all (closed).
  fail: open
  timeout: 10s
  containerd:
    config: /etc/containerd/config.toml
    service: containerd
  crio:
    hooksDirectory: /usr/share/containers/oci/hooks.d

# Sees into gVisor's sandboxes. A new one then does not start while the daemon is down.
gvisor:
  enabled: false
  runsc: /usr/local/bin/runsc
  # The ConfigPath of containerd's runsc runtime.
  shimConfig: /etc/containerd/runsc.toml
  stateDirectory: /run/containerd/runsc

# Metrics and the probes' answers, as plain HTTP on the node's own network.
metrics:
  # "[::]" in an IPv6 cluster.
  host: 0.0.0.0
  port: 9765

# These two need the Prometheus operator.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap with a dashboard, labelled for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# No CPU limit: a throttled daemon loses events.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

startupProbe:
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3

# A node has one daemon at a time, so there is no maxSurge.
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 1
# To seal the trail, and for config.outputs_wait.
terminationGracePeriodSeconds: 30
priorityClassName: system-node-critical
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations:
  - operator: Exists
podLabels: {}
podAnnotations: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
