#!/bin/sh
# Tells Paddock of a new AMI, signed as Standard Webhooks, and prints the reply.
#
#   announce-image.sh DELIVERY_ID IMAGE AMI
#
# PADDOCK_HOOK_URL is the receiver's URL and PADDOCK_HOOK_SECRET its secret. A second call with the
# same DELIVERY_ID changes nothing. It needs Python 3.7 and curl 7.76 or later.
set -eu

usage='usage: announce-image.sh DELIVERY_ID IMAGE AMI'
id=${1:?$usage} image=${2:?$usage} ami=${3:?$usage}
: "${PADDOCK_HOOK_URL:?}" "${PADDOCK_HOOK_SECRET:?}"
case $id$image$ami in *[!A-Za-z0-9._-]*)
	echo 'DELIVERY_ID, IMAGE and AMI may hold only letters, digits, dots, dashes and underscores' >&2
	exit 2
	;;
esac

body=$(printf '{"type":"image.published","image":"%s","ami":"%s"}' "$image" "$ami")
now=$(date +%s)
# The secret stays in the environment, since anyone on this machine can read a program's arguments.
signature=$(printf %s "$id.$now.$body" | python3 -c '
import base64, hmac, os, sys
key = base64.b64decode(os.environ["PADDOCK_HOOK_SECRET"].replace("whsec_", "", 1))
print(base64.b64encode(hmac.digest(key, sys.stdin.buffer.read(), "sha256")).decode())')

curl --silent --show-error --fail-with-body --max-time 60 --retry 3 --retry-connrefused \
	--header 'Content-Type: application/json' \
	--header "webhook-id: $id" --header "webhook-timestamp: $now" --header "webhook-signature: v1,$signature" \
	--data-binary "$body" "$PADDOCK_HOOK_URL"
