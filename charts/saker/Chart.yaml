apiVersion: v2
name: saker
description: Records what AI agents do on each node, and stops what their policy forbids
type: application
version: 0.1.0
appVersion: "0.1.0"
# The first with securityContext.appArmorProfile.
kubeVersion: ">=1.30.0-0"
keywords: [security, ebpf, runtime, agents]
