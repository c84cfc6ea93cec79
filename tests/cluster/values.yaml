# What the test's slow node needs beyond the example in docs/kubernetes.md, and what else it tries.
hook: {fail: closed, timeout: 5m}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
gvisor: {enabled: true}
policies:
  agents:
    # It leaves out the program of the pod's pause container, which must run all the same.
    exec: {allow: [/bin]}
    # The node's metrics. The name has the daemon enter the pod's network to answer its DNS.
    network: {allow: ["192.0.2.2:9765", "api.example.com:443"]}
config:
  runtimes: {timeout: 2m, identity_wait: 5m}
startupProbe: {timeoutSeconds: 60, failureThreshold: 1000}
livenessProbe: {timeoutSeconds: 60, failureThreshold: 100}
readinessProbe: {timeoutSeconds: 60, failureThreshold: 100}
terminationGracePeriodSeconds: 600
