# Merge this into Backstage's app-config.yaml.
proxy:
  endpoints:
    /paddock:
      target: https://paddock.example.com/api/v1
      credentials: require
      allowedMethods: [POST]
      allowedHeaders: [idempotency-key]
      headers:
        # Everyone who is signed in to Backstage can use this token, so grant it no more than editor.
        Authorization: Bearer ${PADDOCK_TOKEN}
backend:
  reading:
    allow:
      - host: paddock.example.com
