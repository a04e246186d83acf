# A policy sees a secret that is set as "(secret)", and one that is not as "".
enforcement: hard
message: Put cloud credentials in the machine pool's cloud credential, not in the config.
expression: |
  [
    "accessKey", "secretKey", "sessionToken", "clientSecret", "accessToken", "authEncodedJson",
    "kubeconfigContent", "token", "password", "applicationCredentialSecret"
  ].all(name, !(name in fields) || fields[name] == "")
