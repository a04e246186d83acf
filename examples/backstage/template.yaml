# A software template that asks Paddock for an EC2 machine config. It needs the scaffolder module
# @roadiehq/scaffolder-backend-module-http-request, and the proxy endpoint in app-config.yaml.
apiVersion: scaffolder.backstage.io/v1beta3
kind: Template
metadata:
  name: paddock-ec2-machine-config
  title: EC2 machine config
  description: The VM template of a Rancher machine pool
  tags: [rancher, aws]
spec:
  owner: platform
  type: resource
  parameters:
    - title: Machines
      required: [name, team, ami, instanceType]
      properties:
        name:
          title: Name
          type: string
          description: The config is named nc-<name>-<5 random characters>.
          pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
          ui:autofocus: true
        team:
          title: Team
          type: string
          pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
        ami:
          title: Image
          type: string
          pattern: "^ami-[0-9a-f]+$"
        instanceType:
          title: Instance type
          type: string
          enum: [m6i.large, m6i.xlarge, m6i.2xlarge]
          default: m6i.large
        cluster:
          title: Add a pool to this cluster
          type: string
          description: Leave it empty to make only the config.
          pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
        pool:
          title: Pool name
          type: string
          pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
          default: extra
        machines:
          title: Machines
          type: integer
          minimum: 1
          default: 3
  steps:
    - id: create
      name: Create the machine config
      action: http:backstage:request
      input:
        method: POST
        path: /proxy/paddock/machine-configs
        params:
          wait: 30s
        headers:
          # The action encodes the body as JSON only with exactly this type.
          content-type: application/json
          idempotency-key: ${{ context.task.id }}
        body:
          generateName: ${{ parameters.name }}
          fleetNamespace: fleet-default
          labels:
            team: ${{ parameters.team }}
          annotations:
            example.com/requested-by: ${{ user.ref }}
          amazonec2Config:
            ami: ${{ parameters.ami }}
            instanceType: ${{ parameters.instanceType }}
            # Put your own network here.
            region: eu-west-1
            zone: b
            vpcId: vpc-0123456789abcdef0
            subnetId: subnet-0123456789abcdef0
            securityGroups: [nodes]
    - id: propose
      name: Propose the pool
      if: ${{ parameters.cluster }}
      action: http:backstage:request
      input:
        method: POST
        path: /proxy/paddock/changes
        headers:
          content-type: application/json
          idempotency-key: ${{ context.task.id }}-pool
        body:
          title: Add pool ${{ parameters.pool }} to ${{ parameters.cluster }}
          reason: Asked for by ${{ user.ref }}
          pools:
            - cluster: ${{ parameters.cluster }}
              pool: ${{ parameters.pool }}
              config: ${{ steps.create.output.body.name }}
              machines: ${{ parameters.machines }}
  output:
    links:
      - title: Follow the pool until its machines are ready
        if: ${{ parameters.cluster }}
        url: https://paddock.example.com/changes/${{ steps.propose.output.body.id }}
    text:
      - title: Machine config
        content: |
          It is ${{ steps.create.output.body.status.state }}. Give your machine pool this:

              machineConfigRef:
                kind: ${{ steps.create.output.body.machineConfigRef.kind }}
                name: ${{ steps.create.output.body.machineConfigRef.name }}
