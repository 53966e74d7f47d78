apiVersion: v2
name: agentcol
description: An OpenTelemetry collector that understands AI agents
type: application
version: 0.1.0
appVersion: 0.1.0
