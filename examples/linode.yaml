# Linodes for build agents. The API token comes from the cloud credential.
generateName: build-agents
labels:
  team: platform
  env: dev
linodeConfig:
  region: eu-central
  instanceType: g6-standard-4
  image: linode/ubuntu24.04
  createPrivateIp: true
  tags: platform,builds
