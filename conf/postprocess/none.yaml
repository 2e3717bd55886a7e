# Every option accepts these keys, so that one sweep can hold them all.
_target_: evenhand.graphs.postprocess.Postprocess
strength: 0.5  # neutralize: from 0 to 1
max_dp: 0.435  # thresholds: the mixed gaps to stay within, on validation
max_eo: 0.045
