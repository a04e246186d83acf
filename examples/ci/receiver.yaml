# The receiver "images", for announce-image.sh. Fill in the secret, then PUT this to /api/v1/receivers/images.
scheme: standard
secret: ${PADDOCK_HOOK_SECRET}
# Configs in use are left as they are. To replace their machines too, make the role operator and
# add allowRollout: true.
grants:
  - {role: editor, fleetNamespace: fleet-default}
action: patch
# A config opts in with a label such as image=ubuntu-eu-west-1. An AMI belongs to one region, so
# give each region its own value.
labelSelector: image
filter: body.type == "image.published"
# string() refuses a null, which in a patch would unset the field.
mapping: |
  {
    "labelSelector": "image=" + body.image,
    "amazonec2Config": {"ami": string(body.ami)}
  }
