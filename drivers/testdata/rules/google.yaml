base: {project: demo}
cases:
- {set: {project: ""}, fault: project, says: required}
- {set: {openPorts: ["443"]}, fault: openPorts, says: externalFirewallRulePrefix}
- {set: {openPorts: ["443"], externalFirewallRulePrefix: web}}
- {set: {useExisting: true}, warning: useExisting, says: random name}
- {set: {useExisting: true, openPorts: ["443"]}, warning: useExisting, says: random name}
- {set: {address: web, useInternalIpOnly: true}, fault: address, says: useInternalIpOnly}
- {set: {address: web}, warning: address, says: clashes}
- {set: {network: projects/p/global/networks/n, internalFirewallRulePrefix: web}, warning: network, says: bare name}
- {set: {network: projects/p/global/networks/n}}
- {set: {vmLabels: "team,web,prod"}, warning: vmLabels, says: odd number}
- {set: {userData: startup.sh}, fault: userData, says: must start with}
- {set: {authEncodedJson: KEY}, fault: authEncodedJson, says: cloud credential}
