{{- /*
What `helm uninstall` runs once the daemon's objects are deleted. A stopping daemon cannot tell an
uninstall from an upgrade, so it leaves its pins, and this DaemonSet removes them. Helm waits only
for Jobs, so a Job waits for the DaemonSet. If a node is away for longer than Helm waits, the
DaemonSet stays, and cleans that node when it returns.
*/}}
{{- $name := printf "%s-cleanup" (include "saker.fullname" .) | quote }}
{{- define "saker.cleanupMetadata" -}}
name: "{{ include "saker.fullname" .root }}-cleanup"
namespace: {{ quote .root.Release.Namespace }}
labels:
  {{- include "saker.labels" (list .root "cleanup") | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ quote .weight }}
  helm.sh/hook-delete-policy: before-hook-creation{{ if not .stays }},hook-succeeded,hook-failed{{ end }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "saker.cleanupMetadata" (dict "root" . "weight" 0 "stays" true) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "saker.selector" (list . "cleanup") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "saker.selector" (list . "cleanup") | nindent 8 }}
    spec:
      {{- include "saker.pod" . | nindent 6 }}
      hostPID: true
      automountServiceAccountToken: false
      initContainers:
        - name: clean-node
          {{- include "saker.image" . | nindent 10 }}
          command: [/opt/saker/chart/clean-node]
          env:
            {{- include "saker.nodePaths" . | nindent 12 }}
          securityContext:
            capabilities:
              drop: [ALL]
              add:
                {{- include "saker.setUpCapabilities" . | nindent 16 }}
                # Empty the pinned maps, and detach programs from cgroups and veths.
                - SYS_ADMIN
                - NET_ADMIN
            {{- include "saker.confinement" . | nindent 12 }}
          {{- include "saker.scriptResources" . | nindent 10 }}
          volumeMounts:
            {{- include "saker.runMount" . | nindent 12 }}
            {{- include "saker.kernelMounts" . | nindent 12 }}
      containers:
        - name: done
          {{- include "saker.image" . | nindent 10 }}
          command: [sleep, "2147483647"]
          securityContext:
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          {{- include "saker.scriptResources" . | nindent 10 }}
      volumes:
        {{- include "saker.runVolume" . | nindent 8 }}
        {{- include "saker.kernelVolumes" . | nindent 8 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "saker.cleanupMetadata" (dict "root" . "weight" 1) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "saker.cleanupMetadata" (dict "root" . "weight" 1) | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ $name }}]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "saker.cleanupMetadata" (dict "root" . "weight" 2) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "saker.cleanupMetadata" (dict "root" . "weight" 3) | nindent 2 }}
spec:
  template:
    spec:
      {{- include "saker.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: OnFailure
      containers:
        - name: await-cleanup
          {{- include "saker.image" . | nindent 10 }}
          command: [/opt/saker/chart/await-cleanup, {{ $name }}]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          {{- include "saker.scriptResources" . | nindent 10 }}
          {{- if and .Values.hook.enabled (eq .Values.hook.fail "closed") }}
          volumeMounts:
            {{- include "saker.runMount" . | nindent 12 }}
      volumes:
        {{- include "saker.runVolume" . | nindent 8 }}
          {{- end }}
