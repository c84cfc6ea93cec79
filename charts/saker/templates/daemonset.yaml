{{- $cleanup := printf "%s-cleanup" (include "saker.fullname" .) }}
{{- if and .Release.IsInstall (lookup "apps/v1" "DaemonSet" .Release.Namespace $cleanup) }}
{{- fail (printf "an earlier uninstall left the DaemonSet %s, which would undo this install; run `kubectl -n %s delete daemonset %s`" $cleanup .Release.Namespace $cleanup) }}
{{- end }}
{{- $everywhere := and (not .Values.affinity) (not (omit (.Values.nodeSelector | default dict) "kubernetes.io/os")) (has (dict "operator" "Exists") (.Values.tolerations | default list)) }}
{{- if and .Values.hook.enabled (eq .Values.hook.fail "closed") $everywhere }}
{{- fail "hook.fail=closed on every node would keep a control plane from starting after a reboot; keep the release off its nodes with affinity, nodeSelector or tolerations" }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "saker.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "saker.selector" (list . "daemon") | nindent 6 }}
  {{- with .Values.updateStrategy }}
  updateStrategy:
    {{- toYaml (ternary (pick . "type") . (eq .type "OnDelete")) | nindent 4 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- $labels := include "saker.selector" (list . "daemon") | fromYaml }}
        {{- toYaml (merge $labels (.Values.podLabels | default dict)) | nindent 8 }}
      annotations:
        checksum/config: {{ include "saker.restartChecksum" . | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "saker.pod" . | nindent 6 }}
      # Events name processes by the node's pids, and /proc tells the rest.
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      # Pods' names and labels come from the node's runtime, not from the API server.
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      initContainers:
        # With neither the hook nor gVisor, it removes what earlier values installed.
        - name: set-up-node
          {{- include "saker.image" . | nindent 10 }}
          command: [/opt/saker/chart/set-up-node]
          env:
            - {name: HOOK, value: {{ ternary .Values.hook.runtime "" .Values.hook.enabled | quote }}}
            - {name: HOOK_FAIL, value: {{ quote .Values.hook.fail }}}
            - {name: HOOK_TIMEOUT, value: {{ quote .Values.hook.timeout }}}
            - {name: RUNSC, value: {{ ternary .Values.gvisor.runsc "" .Values.gvisor.enabled | quote }}}
            {{- include "saker.nodePaths" . | nindent 12 }}
          securityContext:
            capabilities:
              drop: [ALL]
              add:
                {{- include "saker.setUpCapabilities" . | nindent 16 }}
            {{- include "saker.confinement" . | nindent 12 }}
          {{- include "saker.scriptResources" . | nindent 10 }}
          volumeMounts:
            {{- include "saker.runMount" . | nindent 12 }}
            {{- if .Values.gvisor.enabled }}
            # It is asked which trace points it has.
            - name: runsc
              mountPath: {{ quote .Values.gvisor.runsc }}
              readOnly: true
            {{- end }}
      containers:
        - name: saker
          {{- include "saker.image" . | nindent 10 }}
          args: [daemon, --hostname, $(NODE_NAME)]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ int .Values.metrics.port }}
          {{- range $probe, $path := dict "startupProbe" "/healthz" "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{- with get $.Values $probe }}
          {{ $probe }}:
            httpGet:
              path: {{ $path }}
              port: metrics
              {{- if not (has $.Values.metrics.host (list "0.0.0.0" "[::]")) }}
              host: {{ trimAll "[]" $.Values.metrics.host | quote }}
              {{- end }}
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            capabilities:
              drop: [ALL]
              add:
                # Load BPF programs and take over pinned ones; enter the node's cgroup namespace,
                # and a pod's network namespace to answer its DNS.
                - SYS_ADMIN
                # Read /proc/PID/exe and root of other users' processes.
                - SYS_PTRACE
                # Read and hash other users' files.
                - DAC_OVERRIDE
                # Kill another user's process when a rule says so.
                - KILL
                # Attach and list a cgroup's network programs, and filter a sandbox's veth.
                - NET_ADMIN
            {{- include "saker.confinement" . | nindent 12 }}
          volumeMounts:
            {{- include "saker.runMount" . | nindent 12 }}
            {{- include "saker.kernelMounts" . | nindent 12 }}
            # The trail outlives the pod.
            - name: state
              mountPath: /var/lib/saker
            {{- range $index, $directory := .Values.runtimeDirectories }}
            # The runtime's socket and bundles say which pod a container is in. As a directory, it
            # shows a restarted runtime's new socket; with propagation, it keeps no ended
            # container's mounts busy.
            - name: runtime-{{ $index }}
              mountPath: {{ quote $directory }}
              mountPropagation: HostToContainer
              readOnly: true
            {{- end }}
            {{- if .Values.gvisor.enabled }}
            # The node's own runsc attaches to sandboxes and kills in them, and locks their state.
            - name: runsc
              mountPath: {{ quote .Values.gvisor.runsc }}
              readOnly: true
            - name: runsc-state
              mountPath: {{ quote .Values.gvisor.stateDirectory }}
            {{- end }}
            - name: config
              mountPath: /etc/saker
              readOnly: true
            {{- if .Values.signingKey.existingSecret }}
            - name: key
              mountPath: /etc/saker-key
              readOnly: true
            {{- end }}
            {{- range $index, $name := .Values.credentialSecrets }}
            - name: credentials-{{ $index }}
              mountPath: /etc/saker-credentials/{{ $name }}
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "saker.runVolume" . | nindent 8 }}
        {{- include "saker.kernelVolumes" . | nindent 8 }}
        - name: state
          hostPath: {path: {{ quote .Values.stateDirectory }}, type: DirectoryOrCreate}
        {{- range $index, $directory := .Values.runtimeDirectories }}
        - name: runtime-{{ $index }}
          hostPath: {path: {{ quote $directory }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if .Values.gvisor.enabled }}
        - name: runsc
          hostPath: {path: {{ quote .Values.gvisor.runsc }}, type: File}
        - name: runsc-state
          hostPath: {path: {{ quote .Values.gvisor.stateDirectory }}, type: DirectoryOrCreate}
        {{- end }}
        - name: config
          configMap: {name: {{ include "saker.fullname" . | quote }}}
        {{- with .Values.signingKey.existingSecret }}
        - name: key
          secret: {secretName: {{ quote . }}, defaultMode: 256}
        {{- end }}
        {{- range $index, $name := .Values.credentialSecrets }}
        - name: credentials-{{ $index }}
          secret: {secretName: {{ quote $name }}, defaultMode: 256}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
