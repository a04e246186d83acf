# Workers on Compute Engine. The service account key comes from the cloud credential.
generateName: analytics-workers
labels:
  team: analytics
  env: staging
googleConfig:
  project: analytics-staging
  zone: europe-west4-a
  machineType: n2-standard-4
  machineImage: ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  diskSize: "100"
  diskType: pd-balanced
  network: analytics
  subNetwork: nodes
  internalFirewallRulePrefix: analytics # lets the nodes reach each other
  vmLabels: team,analytics,env,staging
