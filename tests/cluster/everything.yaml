# Values that leave no part of the chart out. The test adds the baseline and a rule file as text.
image:
  repository: registry.example.com/saker
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
imagePullSecrets: [{name: registry}]
fullnameOverride: monitor
config:
  mode: audit
  scope: {max_sessions: 8192}
  rules: [{disable: {tag: posture}}]
  policies:
    variables: {HOME: /root, WORKSPACE: /work}
  baselines: {learn: true}
policies:
  coding: |
    version: 1
    name: coding
    extends: [coding-agent]
    match: {k8s.ns.name: coding}
  limited:
    version: 1
    name: limited
    match: {k8s.ns.name: batch}
    limits: {pids: 4000000}
runtimeDirectories: [/run/crio, /run/containers]
hook: {enabled: true, runtime: cri-o, fail: closed}
gvisor: {enabled: true}
metrics: {host: 127.0.0.1, port: 19765}
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
grafanaDashboard: {enabled: true, annotations: {grafana_folder: Security}}
updateStrategy: {type: OnDelete}
livenessProbe: null
priorityClassName: ""
nodeSelector: {pool: agents}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
tolerations: []
podLabels: {team: security}
podAnnotations: {example.com/owner: security}
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
extraVolumes: [{name: logs, hostPath: {path: /var/log/saker}}]
extraVolumeMounts: [{name: logs, mountPath: /var/log/saker}]
