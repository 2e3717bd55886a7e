# Every option accepts these keys, so that one sweep can hold them all.
_target_: evenhand.sentences.erasers.NoEraser
within_label: true  # compare the groups within each label of the task
k: null  # hard, transport: directions to remove; null is the classes less one
iterations: 5  # inlp
