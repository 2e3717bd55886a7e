# W&B's keys. Every option accepts them, so that one command line suits all.
enabled: false
project: ${oc.env:WANDB_PROJECT,evenhand}
entity: null
group: null  # null is one group for each sweep
tags: []
upload_rows: false  # true also uploads tables that hold rows of your data
