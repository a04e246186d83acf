apiVersion: v2
name: paddock
description: The front door to Rancher's machine configs
type: application
version: 0.1.0
appVersion: dev
# The sleep action of a preStop hook is on by default from this release.
kubeVersion: ">=1.30.0-0"
