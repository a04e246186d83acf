# The receiver "images", for announce-image.sh. Fill in the secret, then PUT this to /api/v1/receivers/images.
scheme: standard
secret: ${PADDOCK_HOOK_SECRET}
# Each image becomes a proposal, which an operator approves. To let it start by itself, make the role
# operator and add allowRollout: true.
grants:
  - {role: editor, fleetNamespace: fleet-default}
action: change
# A config opts in with a label such as image=ubuntu-eu-west-1. An AMI belongs to one region, so
# give each region its own value.
labelSelector: image
filter: body.type == "image.published"
# string() refuses a null, which in a patch would unset the field.
mapping: |
  {
    "title": "Image " + body.image + ": " + string(body.ami),
    "select": {"labelSelector": "image=" + body.image},
    "patch": {"amazonec2Config": {"ami": string(body.ami)}}
  }
