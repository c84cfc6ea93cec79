{{/* saker.yaml: `config`, with what the other values imply. */}}
{{- define "saker.config" -}}
{{- $config := deepCopy (.Values.config | default dict) }}
{{- range $key, $instead := dict "runtime_directory" "the hook and the pins need its default" "metrics" "set metrics.host and metrics.port" "gvisor" "set the values under gvisor" }}
  {{- if hasKey $config $key }}
    {{- fail (printf "config.%s belongs to the chart: remove it; %s" $key $instead) }}
  {{- end }}
{{- end }}
{{- range $section := list "policies" "baselines" "trail" }}
  {{- $_ := set $config $section (get $config $section | default dict) }}
{{- end }}

{{- $rules := ternary $config.rules_files (list "shipped") (kindIs "slice" $config.rules_files) }}
{{- range $name, $content := .Values.rules }}
  {{- if $content }}{{ $rules = append $rules (printf "/etc/saker/%s.rules.yaml" $name) }}{{ end }}
{{- end }}
{{- /* Last, so that it adds to a macro that another file has replaced. */}}
{{- if and .Values.runtimeServices (has "shipped" $rules) }}
  {{- $rules = append $rules "/etc/saker/runtime-services.yaml" }}
{{- end }}
{{- $_ := set $config "rules_files" $rules }}

{{- $policies := $config.policies.sources | default list }}
{{- range $name, $content := .Values.policies }}
  {{- if $content }}{{ $policies = append $policies (printf "/etc/saker/%s.policy.yaml" $name) }}{{ end }}
{{- end }}
{{- $_ = set $config.policies "sources" $policies }}

{{- $baselines := $config.baselines.files | default list }}
{{- range $name, $content := .Values.baselines }}
  {{- if $content }}{{ $baselines = append $baselines (printf "/etc/saker/%s.baseline" $name) }}{{ end }}
{{- end }}
{{- $_ = set $config.baselines "files" $baselines }}

{{- $_ = set $config "metrics" (dict "address" (printf "%s:%d" .Values.metrics.host (int .Values.metrics.port))) }}
{{- if .Values.signingKey.existingSecret }}
  {{- $_ = set $config.trail "key_file" (printf "/etc/saker-key/%s" .Values.signingKey.key) }}
{{- end }}
{{- if .Values.gvisor.enabled }}
  {{- $roots := list (printf "%s/*" .Values.gvisor.stateDirectory) }}
  {{- $_ = set $config "gvisor" (dict "socket" "/run/saker/gvisor.sock" "runsc" .Values.gvisor.runsc "roots" $roots) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* Changes when a key does that a reload would not apply. */}}
{{- define "saker.restartChecksum" -}}
{{- $config := include "saker.config" . | fromYaml }}
{{- $config = omit $config "rules_files" "rules" "priority" "rule_matching" "rule_paths" "outputs"
    "log_level" "log_format" "json_output" "json_include_output_property"
    "json_include_output_fields_property" "json_include_tags_property"
    "json_include_message_property" "buffered_outputs" "stdout_output" "syslog_output" "file_output"
    "http_output" }}
{{- $_ := set $config "policies" (omit $config.policies "sources" "variables") }}
{{- $_ = set $config "baselines" (omit $config.baselines "files") }}
{{- if eq (toString $config.watch_config_files) "false" }}
  {{- $config = list .Values.runtimeServices .Values.rules .Values.policies .Values.baselines $config }}
{{- end }}
{{- toJson $config | sha256sum }}
{{- end }}

{{/* A file's content, given as text or as YAML. */}}
{{- define "saker.file" -}}
{{ kindIs "string" . | ternary . (printf "%s\n" (toYaml .)) | toJson }}
{{- end }}
