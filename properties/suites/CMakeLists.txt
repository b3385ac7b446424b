adjudge_families()
