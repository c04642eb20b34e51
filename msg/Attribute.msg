string name
float32 score
