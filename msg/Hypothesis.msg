string label
float32 score
