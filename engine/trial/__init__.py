"""Running one trial and recording what happens in it. Nothing here touches the store."""
