# The receiver "port", for action.json. Fill in the secret, then PUT this to /api/v1/receivers/port.
scheme: port
secret: ${PORT_CLIENT_SECRET}
grants:
  - {role: editor, fleetNamespace: fleet-default}
action: create
# Port signs all of an organization's actions with one secret, so the body must say which this is.
filter: body.action == "create_machine_config"
# Put your own network here.
mapping: |
  {
    "generateName": body.name,
    "labels": {"team": body.team},
    "annotations": {"example.com/requested-by": body.requestedBy, "example.com/port-run": body.runId},
    "pool": has(body.cluster) && body.cluster != null && body.cluster != ""
      ? dyn({"cluster": body.cluster, "pool": body.pool, "machines": body.machines})
      : dyn(null),
    "amazonec2Config": {
      "ami": body.ami,
      "instanceType": body.instanceType,
      "region": "eu-west-1",
      "zone": "b",
      "vpcId": "vpc-0123456789abcdef0",
      "subnetId": "subnet-0123456789abcdef0",
      "securityGroups": ["nodes"]
    }
  }
