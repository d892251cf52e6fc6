def hint_for(caller, law, breaches, shown):
    return None
