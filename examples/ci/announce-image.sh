#!/bin/sh
# Tells Paddock of a new AMI, signed as Standard Webhooks, and prints the reply.
#
#   announce-image.sh DELIVERY_ID IMAGE AMI
#
# PADDOCK_HOOK_URL is the receiver's URL and PADDOCK_HOOK_SECRET its secret. A second call with the
# same DELIVERY_ID changes nothing. It needs openssl and curl 7.76 or later.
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
key=$(printf %s "${PADDOCK_HOOK_SECRET#whsec_}" | openssl base64 -d -A | od -An -v -tx1 | tr -d ' \n')
signature=$(printf %s "$id.$now.$body" | openssl dgst -sha256 -mac HMAC -macopt "hexkey:$key" -binary | openssl base64 -A)

curl --silent --show-error --fail-with-body --max-time 60 --retry 3 --retry-connrefused \
	--header 'Content-Type: application/json' \
	--header "webhook-id: $id" --header "webhook-timestamp: $now" --header "webhook-signature: v1,$signature" \
	--data-binary "$body" "$PADDOCK_HOOK_URL"
