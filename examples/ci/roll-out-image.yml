# A GitHub Actions workflow. Copy it to .github/workflows/, and announce-image.sh to the repository's root.
name: Propose an image
on:
  workflow_dispatch:
    inputs:
      image:
        description: The value of the configs' image label
        required: true
      ami:
        description: The new AMI
        required: true
permissions:
  contents: read
jobs:
  announce:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Announce the image to Paddock
        env:
          PADDOCK_HOOK_URL: https://paddock.example.com/hooks/images
          PADDOCK_HOOK_SECRET: ${{ secrets.PADDOCK_HOOK_SECRET }}
          # A re-run keeps its id, so running an old job again cannot bring back an old image.
          DELIVERY_ID: run-${{ github.run_id }}
          IMAGE: ${{ inputs.image }}
          AMI: ${{ inputs.ami }}
        run: sh ./announce-image.sh "$DELIVERY_ID" "$IMAGE" "$AMI"
