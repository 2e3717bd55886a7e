# W&B's keys. Every option accepts them, so that one command line suits all.
enabled: false
project: null  # null is W&B's own setting, or else evenhand
entity: null
group: null  # null is W&B's own setting, or else one group for each sweep
tags: []
upload_rows: false  # true also uploads tables that hold rows of your data
upload_model: false  # true also logs model/ as an artifact
