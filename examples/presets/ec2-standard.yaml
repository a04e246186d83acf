# A team sends a generateName and perhaps an instanceType. The network and the hardening are fixed.
config:
  labels:
    env: prod
  amazonec2Config:
    region: eu-west-1
    zone: b
    instanceType: m6i.large
    ami: ami-0123456789abcdef0
    vpcId: vpc-0123456789abcdef0
    subnetId: subnet-0123456789abcdef0
    securityGroups: [shared-nodes]
    rootSize: "80"
    volumeType: gp3
    encryptEbsVolume: true
    httpTokens: required
# endpoint has no value, and the lock keeps it that way.
locked: [region, zone, vpcId, subnetId, securityGroups, encryptEbsVolume, httpTokens, endpoint, labels.env]
