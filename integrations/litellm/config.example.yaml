model_list:
  - model_name: deepseek-chat # what customers ask for, and the model's name or alias in Zhangfang
    litellm_params:
      model: deepseek/deepseek-chat
      api_key: os.environ/DEEPSEEK_API_KEY
    model_info:
      id: deepseek-direct # the channel in Zhangfang's reports

general_settings:
  custom_auth: zhangfang_litellm.plugin.authenticate
