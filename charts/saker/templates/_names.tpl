{{- define "saker.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 55 | trimSuffix "-" }}
{{- end }}

{{/* Short enough for the suffix -cleanup. */}}
{{- define "saker.fullname" -}}
{{- $name := include "saker.name" . }}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $usual | trunc 55 | trimSuffix "-" }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "saker.selector" -}}
app.kubernetes.io/name: {{ include "saker.name" (first .) | quote }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "saker.labels" -}}
{{- $root := first . -}}
{{ include "saker.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The start of the metadata of an object that belongs to the daemon. */}}
{{- define "saker.metadata" -}}
name: {{ include "saker.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "saker.labels" (list . "daemon") | nindent 2 }}
{{- end }}
