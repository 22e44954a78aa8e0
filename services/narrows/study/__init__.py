"""Cohen and Lake's experiment: which questions do people think worth asking?"""
