{{/* What the specs of all the chart's pods have. */}}
{{- define "saker.pod" -}}
# It must start before the network plugin, which a hook that fails closed holds back. A sandbox's
# veth is filtered from the node's side, too.
hostNetwork: true
enableServiceLinks: false
{{- with pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "saker.image" -}}
{{- with .Values.image -}}
{{- $version := ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) (empty .digest) -}}
image: {{ print .repository $version | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* The rest of a securityContext, after its capabilities. */}}
{{- define "saker.confinement" -}}
runAsUser: 0
readOnlyRootFilesystem: true
seccompProfile:
  type: RuntimeDefault
# The default profiles forbid looking into unconfined processes, and writing to the node's files.
appArmorProfile:
  type: Unconfined
seLinuxOptions:
  type: spc_t
{{- end }}

{{- define "saker.runMount" -}}
# The socket that the hook calls, and what the next daemon continues from. A hook that fails closed
# lets a container start without a daemon only if it has this mount.
- name: run
  mountPath: /run/saker
{{- end }}

{{- define "saker.runVolume" -}}
- name: run
  hostPath: {path: /run/saker, type: DirectoryOrCreate}
{{- end }}

{{- define "saker.kernelMounts" -}}
# Sessions are cgroups: they are listed, frozen, killed and given limits.
- name: cgroups
  mountPath: /sys/fs/cgroup
# Programs that are pinned here hold while no daemon runs.
- name: pins
  mountPath: /sys/fs/bpf
{{- end }}

{{- define "saker.kernelVolumes" -}}
- name: cgroups
  hostPath: {path: /sys/fs/cgroup, type: Directory}
- name: pins
  hostPath: {path: /sys/fs/bpf, type: Directory}
{{- end }}

{{- define "saker.setUpCapabilities" -}}
# Reach the node's files, as /proc/1/root.
- SYS_PTRACE
# Run the node's own ctr, containerd and systemctl.
- SYS_CHROOT
{{- end }}

{{/* Where set-up-node makes its changes, and looks for earlier ones. */}}
{{- define "saker.nodePaths" -}}
- {name: NODE_DIRECTORY, value: {{ quote .Values.nodeDirectory }}}
- {name: CONTAINERD_CONFIG, value: {{ quote .Values.hook.containerd.config }}}
- {name: CONTAINERD_SERVICE, value: {{ quote .Values.hook.containerd.service }}}
- {name: CRIO_HOOKS, value: {{ quote .Values.hook.crio.hooksDirectory }}}
- {name: RUNSC_CONFIG, value: {{ quote .Values.gvisor.shimConfig }}}
{{- end }}

{{/* For the containers that only run a script. A quota may demand limits of each. */}}
{{- define "saker.scriptResources" -}}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
{{- end }}
