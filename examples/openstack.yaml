# Servers on OpenStack that boot from volumes. The password comes from the cloud credential.
generateName: research-workers
labels:
  team: research
  env: staging
openstackConfig:
  authUrl: https://keystone.example.com:5000/v3
  region: RegionOne
  availabilityZone: nova
  username: rancher
  domainName: Default
  tenantName: research
  flavorName: m1.xlarge
  imageName: ubuntu-24.04
  netName: research-nodes
  secGroups: default,kubernetes
  sshUser: ubuntu
  bootFromVolume: true
  volumeSize: "80"
