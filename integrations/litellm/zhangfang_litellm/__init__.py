"""Bills a LiteLLM proxy's calls to Zhangfang wallets. `plugin` is the module that the proxy loads."""
