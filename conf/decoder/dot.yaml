_target_: evenhand.graphs.decoders.Dot
