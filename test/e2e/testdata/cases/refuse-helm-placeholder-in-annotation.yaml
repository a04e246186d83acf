apiVersion: rke-machine-config.cattle.io/v1
kind: DigitaloceanConfig
metadata:
  name: orchard-workers
  annotations:
    example.test/owner: team-<no value>
region: lon1
