# Optional: lets Paddock list and rotate cloud credentials. Apply it to Rancher's local cluster, and
# give it to Paddock's user beside the role paddock. See docs/credentials.md.
#
# It permits more than Paddock does with it. Whoever holds the token can read, in clear text, and
# overwrite every Secret in cattle-global-data whose name they know: all cloud credentials, and the
# secrets of Rancher's sign-in providers. To limit that, fill in resourceNames.
apiVersion: management.cattle.io/v3
kind: GlobalRole
metadata:
  name: paddock-credentials
displayName: Paddock cloud credentials
description: Reads and overwrites the Secrets behind cloud credentials.
namespacedRules:
  cattle-global-data:
    - apiGroups: [""]
      resources: [secrets]
      # resourceNames: [cc-abcde, cc-fghij]
      verbs: [get, update]
