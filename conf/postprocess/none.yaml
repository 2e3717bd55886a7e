# Every option accepts these keys, so that one sweep can hold them all.
_target_: evenhand.graphs.postprocess.Postprocess
strength: 0.5  # neutralize: from 0 to 1
max_dp: null  # thresholds: the mixed gaps to stay within; null aims at a share of the model's own
max_eo: null
dp_share: 0.7
eo_share: 0.15
max_cost: 0.08  # the most accuracy to give up for those, as a share of the larger gap
max_exposure_gap: 0.01  # rerank: in the nodes' top 10
