# The policy of docs/kubernetes.md matches the first pod, and not the second.
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: agents, labels: {app: agent}}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000}
  initContainers:
    - name: first
      image: registry.example.com/agent:1.0
      command:
        - sh
        - -c
        - |
          exec 2>&1
          true </etc/shadow && echo read shadow
          true </etc/motd && echo read motd
          for port in 10250 9765; do nc 192.0.2.2 $port -e /bin/true && echo reached $port; done
          true
  containers:
    # It starts no program in its loop, so that it can try often on an emulated node.
    - name: loop
      image: registry.example.com/agent:1.0
      command:
        - sh
        - -c
        - |
          true </etc/marker
          mkfifo /tmp/silence
          exec 3<>/tmp/silence 2>/dev/null
          while :; do
            read line </etc/shadow && opened=$((opened + 1))
            read line </etc/motd || refused=$((refused + 1))
            if [ $((++tries % 10)) = 0 ]; then
              echo "$tries tries: shadow opened ${opened:-0} times, motd refused ${refused:-0} times$more"
              [ $((tries % 50)) != 0 ] || true </etc/passwd || more=", passwd refused"
            fi
            read -t 0.2 line <&3
          done
---
apiVersion: v1
kind: Pod
metadata: {name: bystander, namespace: agents, labels: {app: web}}
spec:
  automountServiceAccountToken: false
  restartPolicy: Never
  hostNetwork: true
  containers:
    - name: once
      image: registry.example.com/agent:1.0
      command: [sh, -c, "true </etc/shadow && echo read shadow; echo open files $(ulimit -n)"]
