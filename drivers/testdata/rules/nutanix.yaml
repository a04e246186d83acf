base: {cluster: east, vmImage: ubuntu, vmNetworks: [nodes]}
cases:
- {set: {cluster: ""}, fault: cluster, says: required}
- {set: {vmImage: ""}, fault: vmImage, says: required}
- {set: {vmNetworks: []}, fault: vmNetworks, says: required}
- {set: {vmMem: "8"}, warning: vmMem, says: multiply by 1024}
- {set: {bootType: UEFI}, fault: bootType, says: legacy or uefi}
- {set: {vmGpus: [""]}, fault: vmGpus, says: empty item}
- {set: {vmCategories: [Production]}, fault: vmCategories, says: key=value}
- {set: {diskSize: "100"}, warning: diskSize, says: storageContainer}
- {set: {storageContainer: fast}, warning: storageContainer, says: diskSize}
- {set: {storageContainer: fast, diskSize: "100"}, fault: storageContainer, says: UUID}
- {set: {storageContainer: 0A1B2C3D-0000-4000-8000-000000000001, diskSize: "100"}}
- {set: {cloudInit: "#!/bin/sh"}, fault: cloudInit, says: under runcmd}
- {set: {cloudInit: " #cloud-config"}, fault: cloudInit, says: remove the spaces}
- {set: {cloudInit: '#cloud-config\na: [b'}, fault: cloudInit, says: not valid YAML}
- {set: {cloudInit: '#cloud-config\r\na: 1\na: 2'}}
- {set: {port: https}, fault: port, says: port number}
- {set: {timeout: "600"}, warning: timeout, says: ignored}
