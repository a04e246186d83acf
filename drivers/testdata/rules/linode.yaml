base: {image: linode/ubuntu24.04}
cases:
- {set: {stackscript: prepare}, fault: stackscript, says: username/label}
- {set: {stackscript: "1234"}}
- {set: {stackscript: ops/prepare, stackscriptData: '{"count": "3"}'}}
- {set: {stackscript: "1234", stackscriptData: '{"count": 3}'}, fault: stackscriptData, says: a string in quotes}
- {set: {stackscript: "1234", stackscriptData: count=3}, fault: stackscriptData, says: not valid JSON}
- {set: {stackscriptData: count=3}, warning: stackscriptData, says: ignored}
- {set: {label: web}, warning: label, says: clashes}
- {set: {label: web server}, warning: label, says: changed by the driver}
- {set: {image: ""}, warning: image, says: end of life}
- {set: {image: ubuntu24.04}, fault: image, says: with its owner}
- {set: {image: private/1234}}
- {set: {instanceType: Linode 4GB}, fault: instanceType, says: one id}
- {set: {swapSize: "2"}, warning: swapSize, says: multiply by 1024}
- {set: {swapSize: "0"}}
- {set: {tags: "platform,ci"}, fault: tags, says: 3 to 50}
- {set: {rootPass: short}, fault: rootPass, says: 7 to 128}
