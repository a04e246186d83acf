base: {}
cases:
- {set: {stackscript: prepare}, fault: stackscript, says: username/label}
- {set: {stackscript: "1234"}}
- {set: {stackscript: ops/prepare, stackscriptData: '{"count": "3"}'}}
- {set: {stackscript: "1234", stackscriptData: '{"count": 3}'}, fault: stackscriptData, says: a string in quotes}
- {set: {stackscript: "1234", stackscriptData: count=3}, fault: stackscriptData, says: not valid JSON}
- {set: {stackscriptData: count=3}, warning: stackscriptData, says: ignored}
- {set: {label: web}, warning: label, says: clashes}
- {set: {label: web server}, warning: label, says: changed by the driver}
