# Lists Paddock's API in the catalog. Backstage reads the definition from the running server.
apiVersion: backstage.io/v1alpha1
kind: API
metadata:
  name: paddock
  title: Paddock
  description: The front door to Rancher's machine configs
spec:
  type: openapi
  lifecycle: production
  owner: platform
  definition:
    $text: https://paddock.example.com/openapi.json
