# Add-on: the APIs of the common model providers. The key comes from the environment.
version: 1
name: model-apis

network:
  allow:
    - api.anthropic.com:443
    - api.openai.com:443
    - generativelanguage.googleapis.com:443
    - openrouter.ai:443
    - api.deepseek.com:443
    - api.mistral.ai:443
    - api.groq.com:443
    - api.x.ai:443
