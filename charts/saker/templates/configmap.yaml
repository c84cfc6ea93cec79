# One ConfigMap, so that the kubelet swaps all the files at once, and the daemon reloads once.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "saker.metadata" . | nindent 2 }}
data:
  saker.yaml: |
    {{- include "saker.config" . | nindent 4 }}
  {{- with .Values.runtimeServices }}
  runtime-services.yaml: |
    - list: runtime_services
      items: {{ toJson . }}
    {{- range list "allowed_sandbox_call" "allowed_runtime_client" }}
    - macro: {{ . }}
      condition: or (container.id = host and session.name in (runtime_services))
      override: {condition: append}
    {{- end }}
  {{- end }}
  {{- range $name, $content := .Values.rules }}
  {{- if $content }}
  {{ $name }}.rules.yaml: {{ include "saker.file" $content }}
  {{- end }}
  {{- end }}
  {{- range $name, $content := .Values.policies }}
  {{- if $content }}
  {{- $policy := $content }}
  {{- if kindIs "string" $content }}{{ $policy = fromYaml $content }}{{ end }}
  {{- if $policy.Error }}
  {{- fail (printf "policies.%s is not a YAML mapping: %s" $name $policy.Error) }}
  {{- else if not $policy.match }}
  {{- fail (printf "policies.%s has no `match`, so it would hold for the kubelet and sshd too; add one, such as {k8s.ns.name: agents}" $name) }}
  {{- end }}
  {{ $name }}.policy.yaml: {{ include "saker.file" $content }}
  {{- end }}
  {{- end }}
  {{- range $name, $content := .Values.baselines }}
  {{- if $content }}
  {{ $name }}.baseline: {{ include "saker.file" $content }}
  {{- end }}
  {{- end }}
